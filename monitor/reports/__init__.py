"""What the analysis of labs says, as documents and charts."""
