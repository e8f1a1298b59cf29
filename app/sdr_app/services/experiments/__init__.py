"""Reader experiments: creation, draft generation, automatic measures, statistics and the HTML report."""
