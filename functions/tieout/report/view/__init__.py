"""What each part of the report shows, as frozen data that the templates only have to lay out."""
