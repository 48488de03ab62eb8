"""Which values of a column mean that a patient died, or had a recurrence."""

DEAD = ("dead", "died", "death", "deceased", "1:deceased")
ALIVE = ("alive", "living", "censored", "lost", "lost to follow-up", "0:living")
