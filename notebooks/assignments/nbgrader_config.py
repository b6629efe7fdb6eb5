c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "copykit"
# The first cell that copies or searches may have to compile, which takes longer than nbgrader's 30 s.
c.ExecutePreprocessor.timeout = 240
