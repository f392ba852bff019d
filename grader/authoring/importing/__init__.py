"""`grade import`: an assignment of nbgrader or otter, copied into reference/ as it is."""
