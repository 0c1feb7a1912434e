"""What reading from any file server shares: logins that are reused, and transfers that resume."""
