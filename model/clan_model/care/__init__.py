"""What is known of a resident's days."""
