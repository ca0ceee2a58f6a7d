"""What is behind `Pool`: its requests, and the threads and connections that carry them."""
