"""Ready: the queue that agents draw from, beside the fleet at work."""
