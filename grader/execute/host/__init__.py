"""What a run needs of the operating system: processes, a folder, and room."""
