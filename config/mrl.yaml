# Every parameter at its default. Copy this file to change some. Made by `python -m mrl_ros.nodes.reference`.

/**/map_server:
  ros__parameters:
    # The map's file. Setting it switches the map.
    yaml_filename: ""
    # Where the grid is published, or taken from if there is no file.
    topic_name: "map"
    # The map's frame.
    frame_id: "map"

/**/mcl:
  ros__parameters:
    # The map's frame.
    global_frame_id: "map"
    # The odometry frame.
    odom_frame_id: "odom"
    # The robot's frame, whose pose is reported.
    base_frame_id: "base_link"
    # Odometry messages, used only if tf has no odometry. Empty: none.
    odom_topic: "odom"
    # The IMU for a LiDAR or camera; failing that, any other. Empty: none.
    imu_topic: "imu"
    # GNSS for a map with a datum; failing that, any other. Empty: none.
    gnss_topic: "fix"
    # Seconds that a frame may wait for its transforms, and that `map -> odom` is dated ahead.
    transform_tolerance: 1.0
    # Search the map unasked. If false, only when a service asks.
    auto_relocalize: true
    # Seconds between whole-map checks while localized.
    check_period: 2.0
    # The confidence that `localized` needs.
    min_confidence: 0.93
    # Metres of position uncertainty (one sigma) at which a tracked robot is lost.
    coast_limit: 0.5
    # Seeds the particles. Negative for a new seed at each start.
    random_seed: 0
    # The one sensor topic to use. Empty: find the sensors by type.
    scan_topic: ""
    # Several sensor topics, in place of `scan_topic`.
    sensor_topics: ""
    # Sensor topics to take reliably. Other scans are best effort.
    reliable_topics: ""
    # Seconds without any frame before `lost`. 0: three usual periods, and at least 1 s.
    sensor_timeout: 0.0
    # Publish `map -> odom`.
    tf_broadcast: true
    # Publish `map -> odom` even when not `localized`.
    publish_best_guess: false
    # Publish `odom -> base` too, for a robot that does not.
    publish_odom_tf: false
    # Start from `initial_pose`, if the sensor agrees with it.
    set_initial_pose: false
    # Metres.
    initial_pose.x: 0.0
    # Metres.
    initial_pose.y: 0.0
    # Radians.
    initial_pose.yaw: 0.0
    # Start from the saved pose, if the sensor agrees with it.
    initialize_at_saved_pose: true
    # How often the pose is saved, in Hz. 0 or less: never.
    save_pose_rate: 0.5
    # Where the pose is saved. Empty: in the cache folder, under the ROS domain and namespace.
    saved_pose_filepath: ""

/**/pose_graph:
  ros__parameters:
    # How a fix that disagrees is weighed: gnc, huber, cauchy, geman_mcclure or dcs.
    robust_kernel: "gnc"
    # The time constant, in seconds, with which small corrections reach tf. 0: at once.
    smoothing_time: 0.15
