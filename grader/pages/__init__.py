"""What people read: feedback, the class page, the terminal and CI reports."""
