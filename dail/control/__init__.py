"""Body controllers, which bring a robot to a reference, and their system identification."""
