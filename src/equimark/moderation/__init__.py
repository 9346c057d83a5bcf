"""From raters' marks to rater-adjusted scores, and plans of who marks what."""
