"""Running a recording through the controller again."""
