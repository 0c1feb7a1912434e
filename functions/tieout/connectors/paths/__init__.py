"""Which files a path means, and what their folders say. The same for every connector."""
