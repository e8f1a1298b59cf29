"""The tables, one module for each group. A change here needs a migration in `migrations/versions`."""
