"""The work of the `bigotok` subcommands that take more than a few lines."""
