# The keys are the flags of `cofactor fit`, and the formula. The data is made up.
formula: units ~ price + promo + rain + floor_area + region
data: .
from: >-
  sales
  JOIN items USING (item)
  JOIN stores USING (store)
  JOIN weather USING (store, day)
