"""The deliveries that a `previous` pipeline keeps, and which of them a run compares with."""
