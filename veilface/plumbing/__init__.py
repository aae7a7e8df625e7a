"""What any program needs: files, images, tables, networks, workers and plane geometry."""
