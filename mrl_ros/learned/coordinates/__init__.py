"""Scene coordinates: a head on frozen features says which point each patch shows, and PnP gives the pose."""
