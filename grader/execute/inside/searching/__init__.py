"""The other half of `checks/searching/`: finding values anywhere in a running notebook."""
