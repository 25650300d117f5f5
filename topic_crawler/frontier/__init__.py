"""The loop itself: admit links, lease the next URL, judge and commit a page, re-score."""
