"""One module per accelerometer, each with a class `Sensor` built on `siftfw.driver.Driver`."""
