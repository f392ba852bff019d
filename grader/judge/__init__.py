"""From reported values to marks. Nothing here runs students' code."""
