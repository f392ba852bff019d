"""A whole class: filing its hand-ins, and sharing them out among workers."""
