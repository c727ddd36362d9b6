"""Views of a run's rows: tables, figures, the HTML page and MLflow."""
