"""What every part needs: errors, validation, seeds, progress, display, threads and files."""
