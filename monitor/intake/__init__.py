"""Labs' files and typed text in; validated calls, or errors that name the cell, out."""
