<?xml version="1.0" encoding="UTF-8"?>
<!--
  A Fast DDS profile for a process that publishes clouds or images. Its own segment of shared memory holds 0.5 MB, so
  one scan overwrites what its subscribers have not read yet: its own first pieces, and tf. This one holds 24 MB.

  export FASTRTPS_DEFAULT_PROFILES_FILE=$(ros2 pkg prefix mrl_ros)/share/mrl_ros/config/large_messages.xml
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>24000000</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_messages" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
