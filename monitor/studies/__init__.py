"""Studies of patients. Each folder reads its cohort, runs its study and writes its report."""
