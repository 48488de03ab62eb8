"""The product itself: it grades labs (`analysis`, `reports`) and studies patients (`studies`)."""
