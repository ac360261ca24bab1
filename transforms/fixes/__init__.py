"""`--fix`: carries out the evident intent of a warning, where a migration would keep what TF1 did."""
