"""Sharing tasks out among this machine's cores, or a cluster's."""
