"""All that runs inside a student's process. Nothing here is trusted, and what it reports is only a claim."""
