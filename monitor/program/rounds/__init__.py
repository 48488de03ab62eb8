"""Set rounds up, run their timetable, and read their challenges."""
