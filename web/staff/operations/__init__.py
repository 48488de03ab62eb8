"""Running the program: its queues, audit trail, outbox and export."""
