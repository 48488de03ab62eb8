"""What a form rests on, so that a change made from a page that has gone stale is refused."""
