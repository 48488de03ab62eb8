"""What a marker's rounds show together: bias, pooled accuracy, likely causes and the rounds' quality."""
