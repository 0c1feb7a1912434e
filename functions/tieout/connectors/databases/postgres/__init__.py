"""PostgreSQL, through libpq. `connector` loads without the client, and only `rows` needs pyarrow."""
