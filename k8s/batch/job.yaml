# The keys are the flags of `cofactor scan`, and the formula. The claim cofactor-data is at /data.
formula: units ~ price + promo + rain + floor_area + region
data: /data/shop
from: sales JOIN items USING (item) JOIN stores USING (store) JOIN weather USING (store, day)
