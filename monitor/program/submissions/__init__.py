"""Take in labs' results and assessors' central reads."""
