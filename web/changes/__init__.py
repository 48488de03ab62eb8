"""What guards every request that changes something: it acts once, and only on what its page showed."""
