"""What every use case needs: transactions, access, the audit trail, mail and pending work."""
