"""Status, oversight, backups and exports."""
