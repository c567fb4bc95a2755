"""Edge betweenness and the Girvan-Newman method."""
