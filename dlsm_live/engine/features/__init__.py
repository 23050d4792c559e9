"""From samples to the channels that drive the liquids."""
