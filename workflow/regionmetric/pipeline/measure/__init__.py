"""The measure job: from images and their objects to tables, classes and compared conditions."""
