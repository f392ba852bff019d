"""Sending scores and feedback back to the students: through the LMS, or by mail."""
