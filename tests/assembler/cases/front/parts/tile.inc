// Found through -I.
.set TILE, 16
