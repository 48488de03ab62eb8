"""The program's tables and use cases, a folder per feature."""

import zoneinfo

# Use the locked `tzdata` package alone. The host's zone files can be older, and would move deadlines.
zoneinfo.reset_tzpath(to=[])
