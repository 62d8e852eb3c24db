"""What a model call is: its request and completion, stop strings, thinking, token counts and prices."""
