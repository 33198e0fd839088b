# ROS's PyPI wheels export include folders of the machine that built them, and CMake rejects a
# folder that does not exist. On a ROS install they all exist, and this changes nothing.
function(pi05_prune_includes)
  get_directory_property(imported IMPORTED_TARGETS)
  foreach(target IN LISTS imported)
    get_target_property(folders ${target} INTERFACE_INCLUDE_DIRECTORIES)
    if(folders AND target MATCHES "__rosidl_generator_py$")
      set(present "")
      foreach(folder IN LISTS folders)
        if(EXISTS "${folder}")
          list(APPEND present "${folder}")
        endif()
      endforeach()
      set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${present}")
    endif()
  endforeach()

  # Nor will CMake export a folder inside the source tree, which is where .venv keeps numpy's headers.
  get_target_property(folders pi05_ros__rosidl_generator_py INTERFACE_INCLUDE_DIRECTORIES)
  if(folders)
    list(FILTER folders EXCLUDE REGEX "/numpy/")
    set_target_properties(pi05_ros__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${folders}")
  endif()
endfunction()

cmake_language(DEFER CALL pi05_prune_includes)
