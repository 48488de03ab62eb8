"""One challenge by itself: its reference, and each lab's accuracy and verdict."""
